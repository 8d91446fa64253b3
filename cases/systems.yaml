checklist:
  provider: python
  callable: "checklist:review"
  description: rule baseline, not a model

# With ANTHROPIC_API_KEY set: pytest cases/test_sop_verification.py --audit-system=claude
claude:
  provider: anthropic
  model: claude-opus-5-6
  params: {max_tokens: 4096}
claude-top4:
  extends: claude
  retrieval: {method: bm25, top_k: 4}
