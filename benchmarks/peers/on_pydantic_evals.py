from pathlib import Path

from pydantic_ai import Agent
from pydantic_evals import Case, Dataset
from pydantic_evals.evaluators import Evaluator
from pydantic_evals.reporting import EvaluationReportAdapter
from workload import IN_FLIGHT, MODEL, REPEATS, cases, is_right

AGENT = Agent(f"openai-chat:{MODEL}")


class Right(Evaluator):
    def evaluate(self, context):
        return is_right(context.output, context.expected_output, context.metadata)


async def answer(prompt):
    return (await AGENT.run(prompt)).output


listed = [
    Case(name=id, inputs=prompt, expected_output=status, metadata=cites)
    for id, prompt, status, cites in cases()
]
dataset = Dataset(name="benchmark", cases=listed, evaluators=[Right()])
report = dataset.evaluate_sync(answer, repeat=REPEATS, max_concurrency=IN_FLIGHT)
report.print()
Path("pydantic-report.json").write_bytes(EvaluationReportAdapter.dump_json(report))
