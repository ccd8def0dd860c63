using static Ambit.Tests.Scene;

namespace Ambit.Tests;

/// <summary>Triggers that follow entities, and those that are swept.</summary>
static class TriggerTests
{
    const ulong Aura = 7, Other = 8;

    static Entity[] Entities(Events events) => All(events).Select(it => it.Entity).ToArray();

    public static void SpheresFollowTheirEntitiesAndLeaveThemOut()
    {
        using var s = new Scene();
        Interest interest = s.World.CreateInterest();
        Entity[] e = s.Add(X(0), X(100), new(5, 70, 0), X(108));
        s.Add(s.Sphere, [new Ball(X(0), 1)]);
        Unit[] units = [new() { Entity = e[0], Reach = 5 }, new() { Entity = e[1], Reach = 8 }];
        interest.SetTriggerSpheresAround(new[] { Aura, Other }, Batch.Field(units, (ref Unit u) => ref u.Entity),
            Batch.Field(units, (ref Unit u) => ref u.Reach), new Filter().With(s.Point), Axis.Y, sweep: 3);
        interest.Resolve();
        InOrder([e[2]], Entities(interest.Entered(Aura)));
        InOrder([e[3]], Entities(interest.Entered(Other)));
        ObserverInfo info = interest.DescribeObserver(Other);
        Equal((e[1], 3, 8), (info.Follows, info.Sweep, info.Sphere!.Value.Radius));

        s.Move(e[0], X(112));
        interest.Resolve();
        InOrder([e[2]], Entities(interest.Left(Aura)));
        InOrder([e[3]], Entities(interest.Entered(Aura)));
        s.World.Despawn(e[0]);
        s.World.Commit();
        interest.Resolve();
        Equal((e[3], Reason.Forgotten), (interest.Left(Aura)[0].Entity, interest.Left(Aura)[0].Reason));
        Refused(Status.Entity, () => interest.SetTriggerSpheresAround(Aura, e[0], 5));
        Throws<ArgumentException>(() => interest.SetTriggerSpheresAround(Aura, e, 5), "entities");

        interest.SetTriggerSpheres(Other, X(100), 1);
        interest.Resolve();
        InOrder([e[1]], Entities(interest.Entered(Other)));
        Equal((Entity.None, 0), (interest.DescribeObserver(Other).Follows, interest.DescribeObserver(Other).Sweep));
    }

    public static void ABoxIsMeasuredFromTheEntityThatItFollows()
    {
        using var s = new Scene();
        Interest interest = s.World.CreateInterest();
        Realm cave = s.World.CreateRealm(Scene.Grid);
        Entity[] e = s.Add(s.Point, [X(100), X(95), X(105)], cave);
        var ahead = new Box(X(0), X(10));
        interest.SetTriggerBoxes(new[] { Aura, Other }, ahead, BoxLayout.MinMax, follows: e[..2]);
        interest.Resolve();
        InOrder([e[2]], Entities(interest.Entered(Aura)));
        AnyOrder([e[0], e[2]], Entities(interest.Entered(Other)));
        Refused(Status.Argument, () => interest.SetTriggerBoxes(Aura, ahead, BoxLayout.MinMax, realm: cave, follows: e[0]), "realm");
    }

    public static void WhatPassesThroughASweptTriggerEntersAndThenLeaves()
    {
        using var s = new Scene();
        Interest interest = s.World.CreateInterest();
        Entity[] e = s.Add(X(-20), X(-200));
        interest.SetTriggerSpheres(Aura, [X(0)], 1, sweep: 50);
        interest.SetTriggerBoxes(Other, [new Box(new(-1), new(1))], BoxLayout.MinMax, sweep: 50);
        interest.SetTriggerSpheres(9, X(0), 1);
        interest.Resolve();
        s.World.Write(s.Position, e, X(20));
        s.World.Commit();
        interest.Resolve();
        InOrder([e[0]], Entities(interest.Entered(Aura)));
        InOrder([e[0]], Entities(interest.Entered(Other)));
        Equal(0, interest.Entered(9).Count);
        interest.Resolve();
        InOrder([e[0]], Entities(interest.Left(Aura)));
        InOrder([e[0]], Entities(interest.Left(Other)));
        Refused(Status.Argument, () => interest.SetTriggerSpheres(Aura, X(0), 1, sweep: -1), "sweep");
    }
}
