"""The words that `logic.py` and `claims.py` build their sentences from."""


def _phrases(text: str) -> list[str]:
    return [phrase.strip() for phrase in text.split(",")]


def _actions(text: str) -> list[tuple[str, str]]:
    """From "won/win a prize": "won a prize" and "did not win a prize"."""
    actions = []
    for phrase in _phrases(text):
        past, plain = phrase.split("/")
        actions.append((" ".join([past, *plain.split()[1:]]), f"did not {plain}"))
    return actions


def _states(text: str) -> list[tuple[str, str]]:
    return [(f"were {state}", f"were not {state}") for state in _phrases(text)]


NAMES = (
    "Anna Tom Maria John Priya Ahmed Sofia David Mei Carlos Emma Omar Lucy Peter Fatima James Olga Kenji Sarah Ivan "
    "Grace Paul Nadia Luis Helen Mark Aisha Daniel Julia Sam Rosa Ben Laura Raj Alice Bob Nina Hugo Kate Yusuf "
    "Smith Jones Garcia Chen Patel Novak Okafor Kim Larsen Rossi"
).split()
_CITIES = "Paris Rome Berlin Madrid Tokyo Cairo Lima Oslo Boston Delhi Sydney Dublin Lagos Toronto Vienna Seoul".split()
_DAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday".split()
_MONTHS = "January February March April June July August September October November December".split()
_UNITS = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen "
    "eighteen nineteen"
).split()
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety".split()


def spell(number: int) -> str:
    """A number below 100 in words."""
    if number < 20:
        return _UNITS[number]
    tens, units = divmod(number, 10)
    return _TENS[tens - 2] + (f"-{_UNITS[units]}" if units else "")


GROUPS = [
    (
        "student guest worker passenger doctor player member teacher voter customer driver nurse tourist employee "
        "candidate farmer patient visitor manager singer applicant parent soldier resident".split(),
        _actions(
            "passed/pass, passed/pass the test, left/leave, arrived/arrive on time, agreed/agree, "
            "signed/sign the form, paid/pay, won/win a prize, complained/complain, came/come to the meeting, "
            "replied/reply, wore/wear a hat, spoke/speak French, finished/finish the course, "
            "received/receive a letter, liked/like the food, took/take the bus, knew/know the answer, "
            "survived/survive, brought/bring a friend"
        )
        + _states("tired, invited, late, happy with the result, at home, insured, interviewed"),
    ),
    (
        "file ticket room machine car book parcel computer window bottle report phone table order sample".split(),
        _actions("disappeared/disappear, met/meet the standard, needed/need attention, had/have a label")
        + _states("damaged, checked, sold, replaced, new, ready, stolen, in good condition, expensive, found"),
    ),
    (
        "dog cat bird horse cow rabbit animal lion".split(),
        _actions("escaped/escape, slept/sleep, ate/eat, made/make a noise, drank/drink the water")
        + _states("hungry, vaccinated, black, outside, healthy"),
    ),
]
"""Nouns with a regular plural, and what can be said of them: each predicate with its denial."""

COUNTS = _phrases(
    "the hall has {} seats, the company employs {} people, she bought {} apples, the trip took {} hours, "
    "the ticket costs {} dollars, there are {} children in the school, he scored {} points, {} people were injured, "
    "the book has {} pages, we waited for {} minutes, the farm keeps {} sheep, they sold {} cars last month, "
    "the tower is {} metres tall, {} guests came to the party, the study included {} patients, I ran {} miles, "
    "the box weighs {} kilograms, the hotel has {} rooms, the bill came to {} euros, the team won {} games, "
    "police arrested {} protesters, the course lasts {} weeks, my uncle owns {} houses, we received {} complaints"
)
EVENTS = _phrases(
    "the bridge was built, the company was founded, she was born, the war ended, the museum opened, he died, "
    "the law was passed, the novel was published, they got married, the factory closed, the island was discovered"
)
ATTRIBUTES = [
    ("{} was born in {}", _CITIES),
    ("{} lives in {}", _CITIES),
    ("{}'s office is in {}", _CITIES),
    ("{} arrived on {}", _DAYS),
    ("{}'s interview is on {}", _DAYS),
    ("{}'s birthday is in {}", _MONTHS),
    ("{} joined the firm in {}", [str(year) for year in range(1985, 2025)]),
    ("{} is {} years old", [str(age) for age in range(5, 90)]),
    ("{} finished {}", "first second third fourth fifth last".split()),
    ("{}'s car is {}", "red blue green black white yellow silver".split()),
    ("{} works as a {}", "nurse lawyer teacher pilot baker plumber dentist driver".split()),
]
"""Attributes, such as a home town, of which a person can have only one value."""

RELATIONS = [
    *(
        (f"{{0}} is {more} than {{1}}", f"{{1}} is {less} than {{0}}", True)
        for more, less in map(str.split, _phrases("taller shorter, older younger, richer poorer, faster slower"))
    ),
    ("{0} arrived before {1}", "{1} arrived after {0}", True),
    ("{0} earns more than {1}", "{1} earns less than {0}", True),
    ("{0} beat {1} in the final", "{1} lost to {0} in the final", True),
    ("{0} is {1}'s boss", "{1} works for {0}", True),
    ("{0} sold the house to {1}", "{1} bought the house from {0}", True),
    *(
        (f"{{0}} {verb} {{1}}", f"{{1}} was {verb} by {{0}}", False)
        for verb in "called helped thanked invited visited praised blamed warned followed paid".split()
    ),
]
"""Relations between two people: two wordings of each, and whether it rules out the reverse relation."""

ALTERNATIVES = [
    _DAYS,
    _MONTHS,
    [*_UNITS[2:13], *_TENS],
    *map(
        str.split,
        _phrases(
            "before after, north south, east west, northern southern, eastern western, first last, largest smallest, "
            "highest lowest, higher lower, larger smaller, increased decreased, increase decrease, won lost, "
            "opened closed, opens closes, always never, early late, best worst, good bad, easy difficult, "
            "possible impossible, rose fell, accepted rejected, inside outside, oldest youngest, above below, "
            "morning evening, summer winter, cheap expensive, legal illegal, began ended, hot cold, better worse"
        ),
    ),
]
"""Putting one of a group's words in place of another contradicts a sentence."""
