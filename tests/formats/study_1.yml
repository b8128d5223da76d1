format: 1
defaults:
  data: cohort.csv
  outcome: relapse
  n_boot: 50
reports:
  - name: first <b>
    positive: no
    markers: [a]
  - markers: b
    threshold: {b: 0.5}
    higher: [b]
