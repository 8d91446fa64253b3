import inspect_ai
from inspect_ai.dataset import Sample
from inspect_ai.scorer import Score, accuracy, scorer, stderr
from workload import IN_FLIGHT, MODEL, REPEATS, cases, is_right


@scorer(metrics=[accuracy(), stderr()])
def right():
    async def score(state, target):
        return Score(value=int(is_right(state.output.completion, target.text, state.metadata["cites"])))

    return score


samples = [
    Sample(prompt, target=status, id=id, metadata={"cites": cites}) for id, prompt, status, cites in cases()
]
inspect_ai.eval(
    inspect_ai.Task(samples, scorer=right()),
    model=f"openai/{MODEL}",
    model_args={"responses_api": False},
    epochs=REPEATS,
    max_connections=IN_FLIGHT,
)
