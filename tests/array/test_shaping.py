"""Indexing, and the functions that rearrange and join arrays."""

import pytest


@pytest.mark.parametrize(
    "source",
    [
        "f[1], f[-1, 2], f[1:4], f[:, ::2], f[::-1, 5:1:-2], f[3:1], f[-99:99], f[::99]",
        "d[..., 1], d[None, 1, ..., None], d[1, ..., 2, 3], s[()], s[...], s[None], e[1:, ::-1]",
        "f[np.int8(1)], g[xp.argmax(g)], g[xp.asarray(2) :], d[1:][::-1][0, 1:].T[2]",
        "xp.reshape(d, (6, -1)), d.reshape(5, 12), f.T.reshape(-1), s.reshape(1, 1), e.reshape(0)",
        "d.T, d.mT, d.transpose(1, 0, 2), d.transpose((2, 0, 1)), xp.permute_dims(d, (0, -1, 1))",
        "xp.moveaxis(d, 0, -1), xp.moveaxis(d, (0, 1), (2, 0)), xp.swapaxes(d, 0, 1), d.ravel()",
        "xp.expand_dims(f, 1), xp.expand_dims(g, axis=(0, 2)), xp.squeeze(k), k[None].squeeze(2)",
        "xp.flip(d), xp.flip(d, 1), xp.flip(k, axis=(0, 1)), xp.flip(e), d[::2].flatten()",
        "xp.broadcast_to(k, (2, 5, 3)), xp.broadcast_to(s, 0), *xp.broadcast_arrays(k, g, 1)",
        "xp.concat([f, i]), xp.concat((k, f, k), axis=1), xp.concat([f, g, s], axis=None)",
        "xp.concat([e, d[:, 0]], axis=-1), xp.concat([e, e]), xp.concat([g, [1, 2]]), xp.concat(f)",
        "xp.stack([f, i]), xp.stack([g, u, g], axis=-1), xp.stack([s, 1]), xp.stack([e, e], 1)",
        "*xp.unstack(d, axis=1), *g[:2]",
        "xp.tile(g, 2), xp.tile(f, (2, 1, 3)), xp.tile(k, 4), xp.tile(g, 0), xp.tile(s, 2)",
        "xp.repeat(f, 2), xp.repeat(f, 3, axis=0), xp.repeat(k, 2, 1), xp.repeat(g, 0)",
    ],
)
def test_agrees_with_numpy(agrees, source):
    agrees(source)
