site_name: Reticent
site_description: Privacy-preserving data mining
strict: true
theme:
  name: readthedocs
  # The site loads nothing from the network.
  highlightjs: false
hooks: [docs/reference_hook.py]
exclude_docs: "*.py"
validation:
  omitted_files: warn
  anchors: warn
  unrecognized_links: warn
nav:
  - Start:
      - Which method: index.md
      - Tutorial: tutorial.md
      - The workbench: workbench.md
      - Guarantees: guarantees.md
      - Moving from other tools: moving.md
  - Tables:
      - Anonymizing: reference/anonymize.md
      - A treatment for each column: reference/treatments.md
      - People and roles: reference/people.md
      - Identifiers and repeated releases: reference/identifiers.md
      - Surveys: surveys.md
      - Health extracts: extracts.md
      - Auditing: reference/audit.md
      - Releases for analysts: analysts.md
      - Releases for mining: reference/mining-releases.md
      - Synthetic rows: reference/synthesis.md
      - Masking: reference/masking.md
      - Randomization: reference/randomization.md
      - Learning: reference/learning.md
  - Other data:
      - Baskets: reference/baskets.md
      - Free text: reference/text.md
      - Finding identifiers: finding.md
      - Networks: reference/graphs.md
  - Answers without rows:
      - The query gateway: reference/queries.md
      - Questions over several tables: reference/query-tables.md
      - Mining on a budget: reference/query-mining.md
      - Tabulations: tabulate.md
      - Tabulations, reference: reference/tabulate.md
  - Several parties:
      - Joint computation: reference/joint.md
      - Joint mining: reference/joint-mining.md
      - A study across two hospitals: joint-study.md
      - Linking without a common id: reference/joint-linking.md
      - Security: reference/joint-security.md
      - Your own programs: reference/joint-engine.md
  - Large data:
      - Larger than memory: reference/scale.md
      - PostgreSQL: reference/databases.md
      - Spark: reference/spark.md
  - Reference:
      - What every command shares: reference/conventions.md
      - Files and frames: reference/files.md
      - The codebook: reference/codebook.md
      - Commands and functions: reference/python.md
      - The literature's methods: reference/methods.md
  - Measurements:
      - Speed and memory: performance.md
      - Anonymizing: performance/anonymize.md
      - Auditing: performance/audit.md
      - Conclusions: performance/conclusions.md
      - Releases for mining: performance/targeted.md
      - Synthesis: performance/synthesis.md
      - Masks: performance/masks.md
      - Randomization: performance/noise.md
      - Baskets: performance/baskets.md
      - Finding identifiers: performance/text.md
      - Redaction: performance/redaction.md
      - Networks: performance/graphs.md
      - Queries: performance/queries.md
      - Tabulations: performance/tabulate.md
      - Joint computation: performance/joint.md
      - Joint mining: performance/joint-mining.md
      - Scale: performance/scale.md
      - PostgreSQL and Spark: performance/engines.md
      - The workbench: performance/workbench.md
      - Roles and people: performance/roles.md
