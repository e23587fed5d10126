"""Fails with an error message that contains credentials."""

raise ValueError('https://me:p@Hunter2@db/a passwd=Hunter2 password: Hunter2 {"credential": "Hunter2"} refused')
