import pytest


@pytest.fixture(autouse=True)
def no_display(monkeypatch, tmp_path):
    monkeypatch.setenv("RENDERCANVAS_FORCE_OFFSCREEN", "1")
    monkeypatch.chdir(tmp_path)
