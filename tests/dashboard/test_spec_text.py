"""The editor's text: where a fault lies, and a copy that means the same."""

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from accgap.api.dashboard.spec_text import faults, spec_yaml
from accgap.shared.errors import InputError
from accgap.shared.spec.experiment import Spec, overridden
from accgap.shared.spec.loading import parse_document, validate

SPEC = """\
name: test
domains:
  news:
    corpus: {preset: imdb}
generators:
  neo: {model: a}
  neo.1:
    model: b
    sampling:
      top_p: 0.5
pairs:
  - [neo, neo.1]
  - [neo.1, neo]
"""


@pytest.mark.parametrize(
    ("old", "new", "field", "line"),
    [
        ("0.5", "5", "generators.neo.1.sampling.top_p", 10),
        ("corpus", "corpse", "domains.news.corpse", 4),
        ("[neo.1, neo]", "[neo.1]", "pairs.1.1", 13),
        ("    model: b", "\tmodel: b", "", 8),
        (SPEC, "name: test", "domains", None),
        (SPEC, "", "", None),
    ],
)
def test_a_fault_has_its_field_and_line(old, new, field, line):
    text = SPEC.replace(old, new)
    with pytest.raises(InputError) as raised:
        validate(Spec, parse_document(text.encode(), is_json=False))
    assert [(fault.field, fault.line) for fault in faults(raised.value, text)] == [(field, line)]


SAMPLING = st.fixed_dictionaries(
    {}, optional={"top_p": st.sampled_from([0.5, 0.96]), "top_k": st.sampled_from([0, 9])}
)
TEXT = st.fixed_dictionaries(
    {}, optional={"clean": st.booleans(), "length_tokens": st.sampled_from([None, 50])}
)


@given(SAMPLING, SAMPLING, TEXT, TEXT, st.sampled_from(["no", "1e3", "a: b", "é <b>"]))
def test_a_copy_keeps_overrides_that_equal_a_default(sampling, own_sampling, text, own_text, name):
    def in_effect(spec):
        return (
            overridden(spec.sampling, spec.generators[name].sampling).model_dump(),
            overridden(spec.text, spec.domains[name].text).model_dump(),
        )

    spec = Spec(
        sampling=sampling,
        text=text,
        domains={name: {"corpus": {"preset": "imdb"}, "text": own_text}},
        generators={name: {"model": "a", "sampling": own_sampling}},
    )
    resolved = spec.model_dump()
    resolved["generators"][name]["sampling"], resolved["domains"][name]["text"] = in_effect(spec)
    assert in_effect(Spec(**yaml.safe_load(spec_yaml(Spec(**resolved))))) == in_effect(spec)
