"""The same sitting in oTree: a live page, which stores a row for each answer.

It is spared scoring, adaptive selection and a dashboard.
"""

import json
import random
from pathlib import Path

from otree.api import BaseConstants, BaseGroup, BasePlayer, BaseSubsession, ExtraModel, Page, models

PUZZLES = json.loads(Path("puzzles.json").read_text())
PRACTICE = 3


class C(BaseConstants):
    NAME_IN_URL = "matrices"
    PLAYERS_PER_GROUP = None
    NUM_ROUNDS = 1


class Subsession(BaseSubsession):
    pass


class Group(BaseGroup):
    pass


class Player(BasePlayer):
    agreed = models.BooleanField()
    trial = models.IntegerField(initial=0)
    shuffle = models.StringField(initial="")


class Answer(ExtraModel):
    player = models.Link(Player)
    trial = models.IntegerField()
    shuffle = models.StringField()
    position = models.IntegerField()
    correct = models.BooleanField()
    rt_ms = models.FloatField()


def creating_session(subsession):
    # Each live message reads its sender's whole group, so groups of one are oTree's best case.
    subsession.set_group_matrix([[player] for player in subsession.get_players()])


class Consent(Page):
    form_model = "player"
    form_fields = ["agreed"]


class Trials(Page):
    @staticmethod
    def live_method(player, data):
        if data.get("trial") == player.trial and player.shuffle:
            correct = player.shuffle[data["position"]] == "0"
            Answer.create(player=player, shuffle=player.shuffle, correct=correct, **data)
            player.trial += 1
        if player.trial == PRACTICE + player.session.config["length"]:
            return {player.id_in_group: {"done": True}}
        player.shuffle = "".join(random.sample("0123", 4))
        matrix, *options = PUZZLES[player.trial]
        shown = [options[int(digit)] for digit in player.shuffle]
        return {player.id_in_group: {"trial": player.trial, "matrix": matrix, "options": shown}}


class End(Page):
    pass


page_sequence = [Consent, Trials, End]
