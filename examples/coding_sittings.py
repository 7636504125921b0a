"""A coding task across three sittings. Each starts with nothing but the briefing, and ends with a handoff.

Run it with `python examples/coding_sittings.py`. In a repository, `daicho handoff` fills in the commit itself.
"""

import tempfile

import daicho

DOMAIN = "repo:example.com/acme/shop"

with tempfile.TemporaryDirectory() as data:
    with daicho.open(data, identity="me") as memory:
        memory.remember("Never change the public API without asking.", type="instruction", domain=DOMAIN)
        task = memory.remember("Move prices off floats.", type="task", domain=DOMAIN).memory
        memory.record_decision(
            "Store prices as whole cents.",
            why="Floats lose a cent on about one invoice in a thousand.",
            rejected=["Decimal: the queue's JSON can't carry it"],
            constraints=["Every currency that we sell in has two decimal places"],
            domain=DOMAIN,
        )
        memory.handoff(
            commit="3f2a9c1",
            tests="38 pass, 3 fail",
            done=["The Price type"],
            next_steps=["Convert the invoice totals"],
            checks={"lint": True, "invoices": False},
            domain=DOMAIN,
        )

    with daicho.open(data, identity="me") as memory:
        print(f"Second sitting:\n{memory.briefing(domain=DOMAIN).context}\n")
        memory.update(task.id, closed=True)
        memory.handoff(
            commit="8be04d7",
            tests="41 pass",
            done=["The Price type", "The invoice totals"],
            known_issues=["Old rows still hold floats"],
            next_steps=["Migrate the old rows"],
            checks={"lint": True, "invoices": True},
            domain=DOMAIN,
        )

    with daicho.open(data, identity="me") as memory:
        print(f"Third sitting:\n{memory.briefing(domain=DOMAIN).context}")
