#!/usr/bin/env escript
%%! +S 1
%% Ping-pong between two Erlang processes. One scheduler is Erlang's best for this: it keeps both
%% on one core. Prints the seconds that it took, and the number of messages.
-mode(compile).

-spec main([string()]) -> ok.
main([Text]) ->
    Limit = list_to_integer(Text),
    Sink = self(),
    [Ping, Pong] = [spawn(fun() -> play(Limit, Sink) end) || _ <- [ping, pong]],
    Start = erlang:monotonic_time(nanosecond),
    Pong ! {Ping, 0},
    receive
        Strokes -> io:format("~f ~b~n", [(erlang:monotonic_time(nanosecond) - Start) / 1.0e9, Strokes])
    end.

-spec play(pos_integer(), pid()) -> pos_integer().
play(Limit, Sink) ->
    receive
        {Other, Strokes} when Strokes + 1 < Limit ->
            Other ! {self(), Strokes + 1},
            play(Limit, Sink);
        {_, Strokes} ->
            Sink ! Strokes + 1
    end.
