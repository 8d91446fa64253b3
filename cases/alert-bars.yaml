bars:
  - {name: ten times chance, metric: lift, where: {budget: 50, days: binding, seed: worst}, at_least: 10}
  - {name: finds enough, metric: recall, where: {budget: 100, days: binding}, at_least: 0.4}
