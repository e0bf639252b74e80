"""Takes the place of `codex`, for all that needs no real program.

Each run takes the next shell script of its owner's `turns`, and notes what it was given.
"""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

turns = Path(os.environ["TURNS"])
briefing = Path(re.search(r"Do the task in (\S+handoff\.md)", " ".join(sys.argv))[1])
for number in range(1, 100):
    try:
        (turns / f"{number}.taken").touch(exist_ok=False)
        break
    except FileExistsError:
        continue
given = {"briefing": briefing.read_text(), "variables": dict(os.environ), "folder": str(Path.cwd())}
(turns / f"{number}.json").write_text(json.dumps(given | {"pid": os.getpid()}))
sys.exit(subprocess.run(["sh", turns / f"{number}.sh"]).returncode)
