// The job system. Scheduling checks a job's fields as Unity does, and the job runs on several threads once it is completed.
using System;
using System.Collections.Generic;
using System.Linq;
using System.Reflection;
using System.Threading.Tasks;
using Unity.Collections;
using Unity.Collections.LowLevel.Unsafe;
using Unity.Jobs.LowLevel.Unsafe;
using static Unity.Collections.LowLevel.Unsafe.AtomicSafetyHandle;

namespace Unity.Burst
{
    public sealed class BurstCompileAttribute : Attribute { }
}

namespace Unity.Jobs.LowLevel.Unsafe
{
    public static class JobsUtility
    {
        [ThreadStatic] internal static int Index;

        public static int ThreadIndex => Index;

        public static int ThreadIndexCount => 5;
    }
}

namespace Unity.Jobs
{
    public interface IJob
    {
        void Execute();
    }

    public interface IJobParallelFor
    {
        void Execute(int index);
    }

    public struct JobHandle
    {
        internal Lazy<bool> Work;

        public static void ScheduleBatchedJobs() { }

        public void Complete() => _ = Work?.Value;
    }

    public static class Scheduler
    {
        const BindingFlags Fields = BindingFlags.Instance | BindingFlags.Public | BindingFlags.NonPublic;

        public static JobHandle Schedule<T>(this T job) where T : struct, IJob => Schedule(job, 1, false, (copy, _) => ((IJob)copy).Execute());

        public static JobHandle Schedule<T>(this T job, int length, int batch) where T : struct, IJobParallelFor =>
            Schedule(job, length, true, (copy, index) => ((IJobParallelFor)copy).Execute(index));

        static JobHandle Schedule(object job, int length, bool isParallel, Action<object, int> execute)
        {
            var held = new List<AtomicSafetyHandle>();
            Grant(job, false, isParallel, held);
            Count(held, 1);
            void Work(int thread)
            {
                JobsUtility.Index = thread;
                for (int index = thread - 1; index < length; index += JobsUtility.ThreadIndexCount - 1)
                    execute(isParallel ? Confined(job, index) : job, index);
            }
            bool Run()
            {
                var threads = Enumerable.Range(1, JobsUtility.ThreadIndexCount - 1);
                Task all = Task.WhenAll(threads.Select(thread => Task.Factory.StartNew(() => Work(thread), TaskCreationOptions.LongRunning)));
                all.ContinueWith(_ => Count(held, -1)).Wait();
                all.GetAwaiter().GetResult();
                return true;
            }
            return new JobHandle { Work = new Lazy<bool>(Run) };
        }

        static void Count(List<AtomicSafetyHandle> held, int step)
        {
            foreach (AtomicSafetyHandle handle in held)
            {
                if (handle.Granted == Access.JobReads) handle.Live.Readers += step;
                else handle.Live.Writers += step;
            }
        }

        static void Grant(object holder, bool isReadOnly, bool isParallel, List<AtomicSafetyHandle> held)
        {
            Type type = holder.GetType();
            isReadOnly |= type.IsDefined(typeof(NativeContainerIsReadOnlyAttribute));
            if (type.IsDefined(typeof(NativeContainerAttribute)))
            {
                if (isParallel && !isReadOnly && type.GetField("m_MinIndex", Fields) == null)
                    throw new InvalidOperationException($"{type} does not support parallel writing.");
                FieldInfo safety = type.GetField("m_Safety", Fields);
                var handle = (AtomicSafetyHandle)safety.GetValue(holder);
                if (isReadOnly) CheckReadAndThrow(handle);
                else CheckWriteAndThrow(handle);
                handle.Granted = isReadOnly ? Access.JobReads : Access.JobWrites;
                safety.SetValue(holder, handle);
                held.Add(handle);
            }
            foreach (FieldInfo field in type.GetFields(Fields))
            {
                if (field.FieldType.IsPrimitive || field.IsDefined(typeof(NativeDisableUnsafePtrRestrictionAttribute))) continue;
                if (!field.FieldType.IsValueType) throw new InvalidOperationException($"{field.Name} is a pointer or a reference.");
                object value = field.GetValue(holder);
                Grant(value, isReadOnly || field.IsDefined(typeof(ReadOnlyAttribute)), isParallel, held);
                field.SetValue(holder, value);
            }
        }

        // A copy of the job, in which each array that it writes admits one index.
        static object Confined(object job, int index)
        {
            job = System.Runtime.CompilerServices.RuntimeHelpers.GetObjectValue(job);
            foreach (FieldInfo field in job.GetType().GetFields(Fields).Where(field => !field.IsDefined(typeof(ReadOnlyAttribute))))
            {
                if (field.IsDefined(typeof(NativeDisableParallelForRestrictionAttribute))) continue;
                object array = field.GetValue(job);
                field.FieldType.GetField("m_MinIndex", Fields)?.SetValue(array, index);
                field.FieldType.GetField("m_MaxIndex", Fields)?.SetValue(array, index);
                field.SetValue(job, array);
            }
            return job;
        }
    }
}
