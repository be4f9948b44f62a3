load greet.sh
[ "$(greet Ada)" = "Hello, Ada" ]
