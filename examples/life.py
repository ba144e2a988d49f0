"""Conway's Game of Life on a torus. The loop never calls `evaluate`: printing runs it."""

import shoal as sh

GLIDER = [[0, 1, 0], [0, 0, 1], [1, 1, 1]]


def step(alive: sh.Array) -> sh.Array:
    """The next generation of a board of bools."""
    cells = alive.astype(sh.uint8)
    columns = sh.roll(cells, 1, axis=0) + cells + sh.roll(cells, -1, axis=0)
    neighbours = sh.roll(columns, 1, axis=1) + columns + sh.roll(columns, -1, axis=1) - cells
    return (neighbours == 3) | (alive & (neighbours == 2))


def draw(alive: sh.Array) -> str:
    return "\n".join(" ".join("#" if cell else "." for cell in row) for row in alive.tolist())


def main() -> None:
    board = sh.zeros((6, 12), dtype=sh.bool)
    board[:3, :3] = sh.asarray(GLIDER, dtype=sh.bool)
    for generation in range(9):
        if generation % 4 == 0:
            print(f"generation {generation}\n{draw(board)}\n")
        board = step(board)


if __name__ == "__main__":
    main()
