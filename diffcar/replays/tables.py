"""A replay's outcome, in words."""


def chaos_line(time_s: float) -> str:
    return (
        f"From {time_s:g} s on, the drive is chaotic, and may stray on another machine. "
        "To share it, end it sooner, or widen those tolerances."
    )
