site_name: nestreport
site_description: Nested cross-validation from R-style formulas, with a methods report of what ran
site_dir: build/site
strict: true
use_directory_urls: false
hooks: [docs/hooks.py]
exclude_docs: "*.py"
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false
  palette: { primary: blue grey }
  features: [navigation.sections, toc.integrate, content.code.copy]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: { permalink: true, toc_depth: 4 }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_bases: false
            show_source: false
            show_labels: false
            separate_signature: true
            show_overloads: false
            members_order: source
            filters: ["!^_"]
            docstring_section_style: list
            # A study's parts take their fields as arguments, which no signature lists.
            docstring_options:
              warn_unknown_params: false
              warn_missing_types: false
              returns_multiple_items: false
              returns_named_value: false

nav:
  - Home: index.md
  - Tutorials: [tutorials/paper.md, tutorials/forecast.md, tutorials/model-risk.md, recipes.md, coming-from.md]
  - Declare: [study.md, data.md, formulas.md, splits.md, models.md, families.md, survival.md, missing.md, forecasts.md]
  - Read and report: [statistics.md, coverage.md, checks.md, drivers.md, validation.md, assessment.md, reports.md, reproducibility.md]
  - Evidence: [performance.md, benchmarks.md]
  - Develop: [reference.md, architecture.md, upgrading.md]
