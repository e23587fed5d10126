"""A module that delta_totals.py receives through deps.pyFiles."""


def get_delete_condition() -> str:
    return "id > 900"
