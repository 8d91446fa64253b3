"""The share of input tokens that the worked example reads from cache, on the stand-in.

python benchmarks/cache.py
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT / "tests"))
from standin import KEY, StandIn  # noqa: E402

TEST = """\
import pytest

@pytest.mark.goldset("goldsets/sop-v1", system={systems})
def test_sop(trial):
    trial.assert_status()
"""

with StandIn(latency=0.2, keep_calls=False) as server, tempfile.TemporaryDirectory() as temporary:
    folder = Path(temporary)
    systems = {api: server.system(api) for api in ("anthropic", "openai", "openai-chat")}
    systems["older-model"] = server.system(model="gpt-4o")
    systems["top-12"] = server.system("anthropic", retrieval={"method": "bm25", "top_k": 12})
    for name in ("goldsets/sop-v1", "corpus"):
        shutil.copytree(ROOT / name, folder / name)
    (folder / "cases").mkdir()
    (folder / "pytest.ini").write_text("[pytest]\n")
    (folder / "cases/systems.yaml").write_text("".join(f"{n}: {entry}\n" for n, entry in systems.items()))
    for name in systems:  # One at a time, so that none reads what another wrote.
        server.reset()
        (folder / "cases/test_sop.py").write_text(TEST.format(systems=[name]))
        command = [sys.executable, "-B", "-m", "pytest", "--repeats=10", "--audit-json=out.json"]
        subprocess.run(command, cwd=folder, env=os.environ | {"STANDIN_KEY": KEY}, capture_output=True)
        usage = json.loads((folder / "out.json").read_text())["results"][0]["usage"]
        share = usage["tokens"]["cache_read"] / usage["tokens"]["input"]
        print(f"{name:12} {usage['calls']} calls, {share:.1%} of {usage['tokens']['input']:,} input tokens")
