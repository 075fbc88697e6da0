# The tools are those of the `lint` extra, so that a hook and CI cannot disagree.
repos:
  - repo: local
    hooks:
      - id: ruff-check
        name: ruff check
        entry: ruff check --fix --force-exclude
        language: system
        types_or: [python, pyi]
      - id: ruff-format
        name: ruff format
        entry: ruff format --force-exclude
        language: system
        types_or: [python, pyi]
      - id: clang-format
        name: clang-format
        entry: clang-format -i
        language: system
        types: [c++]
      - id: mypy
        name: mypy
        entry: mypy
        language: system
        types_or: [python, pyi]
        pass_filenames: false
      - id: import-contract
        name: import contract
        entry: lint-imports
        language: system
        types: [python]
        pass_filenames: false
