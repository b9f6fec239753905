"""A scratch git repository of rule files."""

import subprocess


class Project:
    """A folder of rule files under git. The tests run inside it."""

    def __init__(self, root):
        self.root = root
        self.git("init", "-q")

    def git(self, *args):
        settings = ["user.name=Test", "user.email=test@example.invalid", "commit.gpgsign=false"]
        options = [word for setting in settings for word in ("-c", setting)]
        return subprocess.check_output(["git", *options, *args], cwd=self.root, text=True)

    def write(self, name, text):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_text(text, encoding="utf-8")

    def rules(self, *rules, name="rules.py", table="optimizations"):
        """The first rule is on line 3, and each takes one line."""
        lines = ["a, b, c, d = 'abcd'", f"{table} = [", *(f"    {rule}," for rule in rules), "]"]
        self.write(name, "\n".join(lines) + "\n")

    def commit(self):
        self.git("add", "-A")
        self.git("commit", "-q", "-m", "Change the rules")
