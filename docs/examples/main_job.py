"""Evolve a pair of crews, score them beside a script, and draw both on the same fire."""

import esp_fire

run = esp_fire.evolve("pair", controllers=1000)
evolved = esp_fire.evaluate(run, fires=200)
scripted = esp_fire.evaluate("flank", "pair", fires=200)
print(f"contained: evolved {evolved.contained:.0%}, script {scripted.contained:.0%}")
esp_fire.replay(run, "flank", out="pair.gif")
