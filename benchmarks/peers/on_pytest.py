"""No framework: each test makes its own call."""

import openai
import pytest
from workload import MODEL, REPEATS, cases, is_right

CLIENT = openai.OpenAI()


@pytest.mark.parametrize("repeat", range(REPEATS))
@pytest.mark.parametrize("case", cases(), ids=lambda case: case[0])
def test_eval(case, repeat):
    _, prompt, status, cites = case
    reply = CLIENT.chat.completions.create(model=MODEL, messages=[{"role": "user", "content": prompt}])
    assert is_right(reply.choices[0].message.content, status, cites)
