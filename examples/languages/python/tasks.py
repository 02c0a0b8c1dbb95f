"""Restocks through Celery. Run this file to add two tasks; set FIXED for the right handler."""

import os

import psycopg
from celery import Celery

app = Celery("tasks", broker=os.environ["AMQP_URL"])


@app.task(name="restock")
def restock() -> None:
    with psycopg.connect(os.environ["DATABASE_URL"]) as conn:
        if "FIXED" in os.environ:
            conn.execute("UPDATE stock SET n = n + 1")
        else:
            (n,) = conn.execute("SELECT n FROM stock").fetchone()
            conn.execute("UPDATE stock SET n = %s", (n + 1,))


if __name__ == "__main__":
    restock.delay()
    restock.delay()
