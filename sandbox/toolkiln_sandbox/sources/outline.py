"""A digest as ranked pieces, of which the most useful are kept when room is short."""

from dataclasses import dataclass

_LEFT_OUT = "\n[Some was left out for room. Look again with other words for other parts.]"
_WORTH_CLIPPING = 200


@dataclass(eq=False)
class Piece:
    text: str
    rank: float
    needs: "Piece | None"


class Outline:
    """Pieces appear in the order in which they were added. The lowest ranks get room first."""

    def __init__(self) -> None:
        self._pieces: list[Piece] = []

    def line(self, text: str, rank: float = 0, under: Piece | None = None) -> Piece:
        return self.append(f"\n{text}", rank, under)

    def append(self, text: str, rank: float, to: Piece | None) -> Piece:
        """Continues the last line. The text is kept only if `to` is."""
        self._pieces.append(piece := Piece(text, max(rank, to.rank) if to else rank, to))
        return piece

    def fitted(self, room: int) -> str:
        whole = "".join(piece.text for piece in self._pieces).strip()
        if len(whole) <= room:
            return whole
        left = room - len(_LEFT_OUT)
        kept: dict[Piece, str] = {}
        for piece in sorted(self._pieces, key=lambda piece: piece.rank):
            fits = len(piece.text) <= left or left >= _WORTH_CLIPPING or not kept
            if fits and (piece.needs is None or piece.needs in kept):
                kept[piece] = clip(piece.text, left)
                left -= len(kept[piece])
        return clip(("".join(kept.get(piece, "") for piece in self._pieces) + _LEFT_OUT).strip(), room)


def clip(text: str, most: int) -> str:
    return text if len(text) <= most else text[: max(most - 1, 0)] + "…" * (most > 0)


def brief(text: object, most: int) -> str:
    """On one line."""
    return clip(" ".join(str(text or "")[: most * 4].split()), most)
