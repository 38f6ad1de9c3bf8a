import pytest
import transformers

from accgap.workers.baselines.zero_shot import ZeroShotScorer
from benchmarks.__main__ import describe
from benchmarks.contest import Comparison, Contender, Launcher, TrialFailedError, hold
from benchmarks.trial import Timing, Trial
from benchmarks.zero_shot import PlainScorer

TRIAL = Trial("", [], texts=100, batch=100)
CONTENDERS = [
    Contender("ours", "ours"),
    Contender("peer", "peer", target=2, first_batch=8),
    Contender("broken", "broken", target=2),
    Contender("missing", "missing", target=2, needs="a_package_that_nobody_has"),
]


class Scripted(Launcher):
    def __init__(self):
        super().__init__({})
        self.calls, self.ours = [], iter([1, 50, 2])

    def run(self, function, trial, needs=None):
        self.calls.append((function, trial.batch))
        if function == "broken":
            raise TrialFailedError
        seconds = next(self.ours) if function == "ours" else {8: 9, 16: 3, 32: 4}[trial.batch]
        return Timing(seconds, units=60, flops=600)


def test_contenders_alternate_at_their_best_batch_and_medians_decide():
    launcher = Scripted()
    ours, peer, broken, missing = hold(Comparison("texts", [], 100, CONTENDERS), TRIAL, 3, launcher)
    search = [("ours", 100), ("peer", 8), ("peer", 16), ("peer", 32), ("broken", 100)]
    assert launcher.calls == search + [("ours", 100), ("peer", 16)] * 2
    assert " ".join(describe(peer, ours, limit=1000).split()) == "peer 16 20.00 3.0 0 0 20% 1.50x 2.00x MISSED"
    assert describe(broken, ours, 1000).split() == ["broken", "failed"]
    assert "absent" in describe(missing, ours, 1000)


def test_a_trial_reports_its_memory_or_its_error():
    assert Launcher({}).run("trial:ignore", TRIAL).megabytes > 1
    with pytest.raises(TrialFailedError, match="no_such_function"):
        Launcher({}).run("trial:no_such_function", TRIAL)


def test_the_zero_shot_peer_computes_our_scores(model_root):
    folders, text = [model_root / name for name in "ab"], "the old man went down to the river in winter"
    models = map(transformers.AutoModelForCausalLM.from_pretrained, folders)
    plain = PlainScorer(transformers.AutoTokenizer.from_pretrained(folders[0]), *models).scores(text)
    ours = ZeroShotScorer(*folders, "float32").score([text], bool).columns
    assert plain == pytest.approx({method: column[0] for method, column in ours.items()}, abs=1e-3)
