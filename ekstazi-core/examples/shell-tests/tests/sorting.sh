tool sort
variable LC_ALL
[ "$(data fruit.txt | sort)" = "apple
pear" ]
