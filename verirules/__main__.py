"""The `verirules` program."""

from .garbage import collect_rarely


def run() -> None:
    with collect_rarely():
        from .cli import main

        main(prog_name="verirules")


if __name__ == "__main__":
    run()
