"""Run the command as `python -m markervote`."""

from .cli import main

main()
