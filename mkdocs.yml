site_name: Reticent
site_description: Privacy-preserving data mining
strict: true
theme:
  name: readthedocs
  # The site loads nothing from the network.
  highlightjs: false
extra_css: [site.css]
hooks: [docs/reference_hook.py]
exclude_docs: "*.py"
validation:
  omitted_files: warn
  anchors: warn
  unrecognized_links: warn
nav:
  - Start:
      - Which guide: index.md
      - Share a table: tutorial.md
      - Check a file: audit.md
      - The workbench: workbench.md
      - Glossary: glossary.md
      - Guarantees: guarantees.md
      - Moving from other tools: moving.md
  - Share records:
      - A table for regression: analysts.md
      - An update next month: repeat.md
      - A household survey: surveys.md
      - Linked health records: extracts.md
      - Invented rows: synthesis.md
      - Numbers as numbers: masking.md
      - Say what columns are: codebook.md
      - Larger than memory: scale.md
      - Shopping baskets: baskets.md
      - A social network: graphs.md
  - Share text:
      - Remove names from notes: text.md
      - Redact PDFs and scans: documents.md
      - Release mail: mail.md
      - Finding identifiers: finding.md
  - Share only results:
      - A table of counts: tabulate.md
      - Answers to questions: queries.md
      - A classifier: learning.md
      - Answers that you never see: randomization.md
  - Work with other parties:
      - Compute together: joint.md
      - Train one model: joint-mining.md
      - A study with no common id: joint-study.md
  - Reference:
      - Commands: reference/commands.md
      - Python: reference/python.md
      - What every command shares: reference/conventions.md
      - Files and frames: reference/files.md
      - The codebook: reference/codebook.md
      - People and roles: reference/people.md
      - The literature's methods: reference/methods.md
      - Extending Reticent: reference/extending.md
  - Reference for tables:
      - Anonymizing: reference/anonymize.md
      - A treatment for each column: reference/treatments.md
      - Identifiers and repeated releases: reference/identifiers.md
      - Plain values and conclusions: reference/conclusions.md
      - Auditing: reference/audit.md
      - Releases for mining: reference/mining-releases.md
      - Synthesis: reference/synthesis.md
      - Masking: reference/masking.md
      - Randomization: reference/randomization.md
      - Learning: reference/learning.md
      - Larger than memory: reference/scale.md
      - PostgreSQL: reference/databases.md
      - Spark: reference/spark.md
  - Reference for other work:
      - Free text: reference/text.md
      - PDF and scans: reference/pdf.md
      - Mail, HTML and RTF: reference/mail.md
      - Baskets: reference/baskets.md
      - Networks: reference/graphs.md
      - Tabulations: reference/tabulate.md
      - The query gateway: reference/queries.md
      - Questions over several tables: reference/query-tables.md
      - Mining on a budget: reference/query-mining.md
      - Joint computation: reference/joint.md
      - Joint mining: reference/joint-mining.md
      - Linking without a common id: reference/joint-linking.md
      - Joint security: reference/joint-security.md
      - Joint programs of your own: reference/joint-engine.md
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
