"""How a run tells its caller how far it is."""


class Progress:
    """Shows nothing. Subclass it to draw a bar; any thread may call it."""

    def expect(self, wheels: int) -> None:
        """That many more wheels are to be checked."""

    def advance(self) -> None:
        """One wheel is done."""

    def downloaded(self, size: int) -> None:
        """That many more bytes have arrived."""
