"""deepeval scores outputs that already exist, so the calls come first. Its cache is off: that is faster."""

import asyncio

import openai
from deepeval import evaluate
from deepeval.evaluate import AsyncConfig, CacheConfig, DisplayConfig
from deepeval.metrics import BaseMetric
from deepeval.test_case import LLMTestCase
from workload import IN_FLIGHT, MODEL, REPEATS, cases, is_right


class Right(BaseMetric):
    __name__ = "Right"

    def __init__(self, threshold=1):
        self.threshold = threshold

    def measure(self, test_case, *_, **__):
        self.success = is_right(
            test_case.actual_output, test_case.expected_output, test_case.metadata["cites"]
        )
        self.score = int(self.success)
        return self.score

    async def a_measure(self, test_case, *_, **__):
        return self.measure(test_case)

    def is_successful(self):
        return self.success


async def answer_all():
    client, slots = openai.AsyncOpenAI(), asyncio.Semaphore(IN_FLIGHT)

    async def answer(id, prompt, status, cites):
        async with slots:
            reply = await client.chat.completions.create(
                model=MODEL, messages=[{"role": "user", "content": prompt}]
            )
        said = reply.choices[0].message.content
        return LLMTestCase(
            name=id, input=prompt, actual_output=said, expected_output=status, metadata={"cites": cites}
        )

    return await asyncio.gather(*(answer(*case) for case in cases() for _ in range(REPEATS)))


evaluate(
    asyncio.run(answer_all()),
    [Right()],
    async_config=AsyncConfig(max_concurrent=IN_FLIGHT),
    cache_config=CacheConfig(write_cache=False),
    display_config=DisplayConfig(results_folder="deepeval-results"),
)
