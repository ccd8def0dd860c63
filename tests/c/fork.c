/* A forked child has a world's memory and none of its threads. It can still play and destroy it. */
#define _POSIX_C_SOURCE 200809L
#include <sys/wait.h>
#include <unistd.h>

#include "game.h"
#include "tally.h"

static ambit_world *with_workers(void) {
    ambit_world *world = NULL;
    ambit_world_desc desc = {sizeof desc, .workers = 7};
    EXPECT(ambit_world_create(&desc, &world) == AMBIT_OK);
    return world;
}

int main(void) {
    lay_out();
    ambit_world *played = with_workers();
    uint64_t expected = play(played);
    EXPECT(expected != 0);
    /* Threads that are still starting may hold the pool's lock at the fork. */
    for (int round = 0; round < 20; round++) {
        ambit_world *fresh = with_workers();
        pid_t child = fork();
        if (child == 0) {
            alarm(60);
            int right = round % 10 || play(fresh) == expected;
            _exit(!right || ambit_world_destroy(fresh) || ambit_world_destroy(played));
        }
        int status = -1;
        EXPECT(waitpid(child, &status, 0) == child && status == 0);
        if (round == 0) EXPECT(play(fresh) == expected);
        EXPECT(ambit_world_destroy(fresh) == AMBIT_OK);
    }
    EXPECT(ambit_world_destroy(played) == AMBIT_OK);
    return finish();
}
