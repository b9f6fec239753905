"""The weakest conditions that make a wrong rule right. `weakest.py` is the way in."""
