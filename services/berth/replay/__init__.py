"""The embedded shell: every service in one loop, on a virtual clock."""
