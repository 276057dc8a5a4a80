* The cheapest day of food that meets three needs. The figures are made up.
NAME diet
ROWS
 N cost
 G energy
 G protein
 G calcium
COLUMNS
    oats cost 0.3 energy 110
    oats protein 4 calcium 2
    milk cost 0.9 energy 160
    milk protein 8 calcium 285
    beans cost 1.9 energy 260
    beans protein 14 calcium 80
    eggs cost 1.3 energy 160
    eggs protein 13 calcium 54
RHS
    need energy 2000 protein 75
    need calcium 800
BOUNDS
 UP most oats 6
 UP most milk 4
ENDATA
