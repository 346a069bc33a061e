import json
import subprocess
from pathlib import Path

from tests.harness import Served

EXAMPLE = Path(__file__).parents[2] / "examples" / "node"


def test_a_client_written_from_the_proto_alone_teaches_an_agent(tmp_path):
    with Served(tmp_path, (EXAMPLE / "study.toml").read_text()) as served:
        command = ["node", EXAMPLE / "teach.js", served.address, served.ready["admin_token_file"]]
        result = json.loads(subprocess.check_output(command, timeout=90))
        assert result["segments"] == len(served.presses("largest")) == 300
    assert result["accuracy"] > 0.7
