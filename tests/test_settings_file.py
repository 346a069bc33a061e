from pathlib import Path

import pytest

from basiltamer.analysis.experiment import Experiment
from basiltamer.settings_file import read_settings
from basiltamer.study_file import StudyFile
from basiltamer_client import InvalidInput

STUDY = 'name = "s"\ntask = "tetris"\n'
EXAMPLES = sorted(Path(__file__).parents[1].glob("examples/**/*.toml"))


@pytest.mark.parametrize(
    ("model", "text", "message"),
    [
        (StudyFile, 'name = "s"', "task is required"),
        (StudyFile, STUDY + "algoritm = 'tamer'", r"unknown key algoritm \(did you mean algorithm"),
        (StudyFile, STUDY + "algorithm = 'tamr'", "unknown algorithm 'tamr'; they are crowd-basil"),
        (StudyFile, STUDY + "scale = [1, -1]", "scale: give the lowest and the highest"),
        (
            StudyFile,
            STUDY + "[circumstances.lab]\nnmae = 'x'",
            "unknown key circumstances.lab.nmae",
        ),
        (StudyFile, 'name = "a b"\ntask = "tetris"', "name: use up to 100 letters"),
        (StudyFile, 'name = "s"\ntask = { features = 0 }', "task.features: .* 1"),
        (StudyFile, "name =\xa0's'", r"not valid TOML.*line 1.*name =\\xa0"),
        (StudyFile, "a = " + "[" * 5000, "not valid TOML"),
        (StudyFile, "#" * 2**21, "larger than the limit"),
        (Experiment, 'task = "tetris"\nepisodes = 1\nseconds = 1', "not both"),
        (Experiment, 'task = "tetris"\n[[crowd]]\n[[crowd]]\nnoise = -1', r"crowd\[2\].noise"),
        (Experiment, 'task = "tetris"\n[[crowd]]\noffset = nan', r"crowd\[1\].offset"),
    ],
    ids=lambda value: value[-30:] if isinstance(value, str) else "",
)
def test_a_bad_file_names_the_key_and_the_cause(tmp_path, model, text, message):
    (tmp_path / "f.toml").write_text(text)
    with pytest.raises(InvalidInput, match=message):
        read_settings(tmp_path / "f.toml", model)


def test_a_file_saved_on_windows_with_capitals_reads_the_same(tmp_path):
    typed = STUDY.replace("tetris", "Tetris") + 'algorithm = "Crowd-BASIL"'
    (tmp_path / "f.toml").write_text(typed, "utf-8-sig", newline="\r\n")
    assert read_settings(tmp_path / "f.toml", StudyFile) == StudyFile(name="s", task="tetris")


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.name)
def test_the_examples_are_valid(path):
    assert read_settings(path, Experiment if "experiments" in path.parts else StudyFile).task
