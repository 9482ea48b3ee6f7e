"""A sitting from arrival to completion code.

`batch` applies browsers' `messages` in one transaction: `entry` admits people, `flow` moves their
`state` on, and `screens` says what to show next.
"""
