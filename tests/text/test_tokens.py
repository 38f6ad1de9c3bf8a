import pytest
from hypothesis import given
from hypothesis import strategies as st

from accgap.shared.text.tokens import count_tokens, find_tokens, first_tokens, opening_key


@pytest.mark.parametrize(
    "tokens",
    [
        ["Don't", "pay", "$", "1,000.50", "at", "10:30", "...", "ever", "!"],
        ["cafe\u0301", "naïve"],
        ["नमस्ते", "दुनिया", "।"],
        ["می\u200cخواهم", "Привет", "안녕하세요"],
        ["👩\u200d👩\u200d👧", "👍🏽"],
    ],
)
def test_words_and_marks(tokens):
    assert [token[0] for token in find_tokens(" ".join(tokens))] == tokens


@pytest.mark.parametrize(
    ("text", "count", "first_two"),
    [("我爱GPU。", 4, "我爱"), ("これはペン", 5, "これ"), ("ดีมาก", 4, "ดีม"), ("a,\n b", 3, "a,"), (" ", 0, "")],
)
def test_counts_and_slices(text, count, first_two):
    assert (count_tokens(text), first_tokens(text, 2)) == (count, first_two)


@given(st.text(), st.integers(0, 12))
def test_first_tokens_is_a_slice_of_that_many(text, n):
    opening = first_tokens(text, n)
    assert text.startswith(opening)
    assert count_tokens(opening) == min(n, count_tokens(text))


def test_the_opening_key_survives_tokenisation_markup_and_case():
    original = 'Wow,<br /><br />I can\'t believe "Tom &amp; Jerry" is still on the air after all these years.'
    tokenised = "wow , i ca n't believe `` tom & jerry '' is still on the air after all these decades"
    assert opening_key(original) == opening_key(tokenised)
    assert opening_key(original) != opening_key(original.replace("Jerry", "Harry"))


def test_the_opening_key_keeps_other_scripts_apart():
    assert len({opening_key(text) for text in ["किताब", "कातिब", "你好", "再见"]}) == 4


@given(st.text("a1 .,:'\n") | st.text(st.characters(codec="ascii")), st.integers(0, 8))
def test_ascii_text_has_the_tokens_that_it_has_beside_other_scripts(text, n):
    tokens = [token[0] for token in find_tokens(text)]
    assert [token[0] for token in find_tokens(f"{text} é")] == [*tokens, "é"]
    assert first_tokens(text, n) == first_tokens(f"{text} é", min(n, len(tokens)))
