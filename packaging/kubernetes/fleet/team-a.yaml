allow:
  - preset: pypi
#   - preset: anthropic
#     token_budget: 5000000/day
# secrets:
#   - name: ANTHROPIC_API_KEY
#     from: file:/etc/weir-secrets/TEAM_A_ANTHROPIC_API_KEY
#     hosts: [api.anthropic.com]
