from benchmarks.months import Day, run, workload


def test_memories_fade_while_those_asked_for_daily_or_every_45_days_are_still_found():
    whole = workload(90, seed=1)
    wanted = whole[0].notes[0], whole[0].notes[9]
    later = [Day(asked=[note for note in day.asked if note in wanted], rated=day.rated) for day in whole[1:]]
    (first, middle, last), standing = run([whole[0], *later], embedder="none")

    assert last.memories < first.memories / 2
    assert [(each.found, each.asked) for each in (middle, last)] == [(31, 31), (30, 30)]
    assert standing == 3
