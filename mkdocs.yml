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
      - Anonymizing: anonymize.md
      - A treatment for each column: treatments.md
      - People and roles: people.md
      - Identifiers and repeated releases: identifiers.md
      - Surveys: surveys.md
      - Health extracts: extracts.md
      - Auditing: audit.md
      - Releases for analysts: analysts.md
      - Releases for mining: mining-releases.md
      - Synthetic rows: synthesis.md
      - Masking: masking.md
      - Randomization: randomization.md
      - Learning: learning.md
  - Other data:
      - Baskets: baskets.md
      - Free text: text.md
      - Finding identifiers: finding.md
      - Networks: graphs.md
  - Answers without rows:
      - The query gateway: queries.md
      - Questions over several tables: query-tables.md
      - Mining on a budget: query-mining.md
      - Tabulations: tabulate.md
      - Tabulations, reference: tabulate-reference.md
  - Several parties:
      - Joint computation: joint.md
      - Joint mining: joint-mining.md
      - A study across two hospitals: joint-study.md
      - Linking without a common id: joint-linking.md
      - Security: joint-security.md
      - Your own programs: joint-engine.md
  - Large data:
      - Larger than memory: scale.md
      - PostgreSQL: databases.md
      - Spark: spark.md
  - Reference:
      - What every command shares: conventions.md
      - Files and frames: files.md
      - The codebook: codebook.md
      - Commands and functions: api.md
      - The literature's methods: methods.md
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
