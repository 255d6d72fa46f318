//! Runs heavy work off the async threads.
//!
//! Jobs are sorted by size into lanes, each with its own queue and threads, so that a job never
//! waits behind a much larger one. The engine shares work out within the lane that calls it.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Duration;

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuildError, ThreadPoolBuilder};
use tokio::sync::{Semaphore, oneshot};

use crate::config::Limits;
use crate::error::Error;

/// Up to this size, handing a job to another thread would cost a good part of doing it.
const INLINE_BYTES: usize = 4 << 10;
/// The largest job of the first lane.
pub const SMALL_BYTES: usize = 128 << 10;
/// Each lane's largest job, and by how much its threads yield the processor to others.
const LANES: [(usize, i32); 3] = [(SMALL_BYTES, 0), (2 << 20, 3), (usize::MAX, 6)];

pub struct Pool {
    lanes: Vec<Lane>,
    timeout: Duration,
}

struct Lane {
    largest: usize,
    threads: ThreadPool,
    /// One per thread. The queue is here, not in rayon, so that a job can leave it.
    turns: Arc<Semaphore>,
    /// Jobs that wait or run, and the most that there may be.
    jobs: Arc<AtomicUsize>,
    capacity: usize,
}

impl Pool {
    pub fn new(threads: usize, limits: &Limits) -> Result<Self, ThreadPoolBuildError> {
        let lane = |(number, (largest, niceness))| {
            Ok(Lane {
                largest,
                threads: ThreadPoolBuilder::new()
                    .num_threads(threads)
                    .thread_name(move |_| format!("germane-lane-{number}"))
                    .start_handler(move |_| lower_priority(niceness))
                    .build()?,
                turns: Arc::new(Semaphore::new(threads)),
                jobs: Arc::default(),
                capacity: limits.queued_jobs.saturating_add(threads),
            })
        };
        let lanes = LANES.into_iter().enumerate().map(lane).collect::<Result<_, _>>()?;
        Ok(Self { lanes, timeout: limits.compression_timeout })
    }

    /// Runs work on about `bytes` of text, or fails with [`Error::Busy`] or [`Error::Deadline`].
    ///
    /// Dropping the future takes the job out of the queue, or stops it at its next [`Job::check`].
    pub async fn run<T: Send + 'static>(
        &self,
        bytes: usize,
        work: impl FnOnce(&Job) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Error> {
        let Some(lane) = self.lanes.iter().find(|it| bytes > INLINE_BYTES && bytes <= it.largest)
        else {
            return Job::INLINE.perform(work);
        };
        let place = Place::take(lane)?;
        let waiter = Waiter(Arc::default());
        let job = Job { abandoned: Some(waiter.0.clone()) };
        let result = async {
            let turn = lane.turns.clone().acquire_owned().await.map_err(|_| Error::Internal)?;
            let (sender, receiver) = oneshot::channel();
            lane.threads.spawn(move || {
                let result = job.perform(work);
                drop((place, turn));
                _ = sender.send(result);
            });
            receiver.await.map_err(|_| Error::Internal)?
        };
        tokio::time::timeout(self.timeout, result)
            .await
            .map_err(|_| Error::Deadline(self.timeout))?
    }

    /// How many jobs wait or run.
    pub fn jobs(&self) -> usize {
        self.lanes.iter().map(|lane| lane.jobs.load(Ordering::Relaxed)).sum()
    }
}

/// What running work knows about itself.
pub struct Job {
    /// None for work that runs inline.
    abandoned: Option<Arc<AtomicBool>>,
}

impl Job {
    /// Work that runs on its caller's thread and is never abandoned.
    pub const INLINE: Self = Self { abandoned: None };

    /// Fails once nobody waits for the result.
    pub fn check(&self) -> Result<(), Error> {
        match &self.abandoned {
            Some(abandoned) if abandoned.load(Ordering::Relaxed) => Err(Error::Abandoned),
            _ => Ok(()),
        }
    }

    /// Works on each item, in parallel on the job's lane, and keeps their order.
    pub fn map<'a, T: Sync, U: Send>(
        &self,
        items: &'a [T],
        work: impl Fn(&'a T) -> Result<U, Error> + Sync,
    ) -> Result<Vec<U>, Error> {
        let work = |item| self.check().and_then(|()| work(item));
        match self.abandoned {
            Some(_) => items.par_iter().map(work).collect(),
            None => items.iter().map(work).collect(),
        }
    }

    fn perform<T>(&self, work: impl FnOnce(&Self) -> Result<T, Error>) -> Result<T, Error> {
        self.check()?;
        catch_unwind(AssertUnwindSafe(|| work(self))).unwrap_or(Err(Error::Internal))
    }
}

/// A job's place in a lane, held until its work has really stopped.
struct Place(Arc<AtomicUsize>);

impl Place {
    fn take(lane: &Lane) -> Result<Self, Error> {
        let place = Self(lane.jobs.clone());
        let before = place.0.fetch_add(1, Ordering::Relaxed);
        if before < lane.capacity { Ok(place) } else { Err(Error::Busy) }
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::Relaxed);
    }
}

/// Marks a job as abandoned when its caller stops waiting.
struct Waiter(Arc<AtomicBool>);

impl Drop for Waiter {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

/// Only on Linux is niceness a property of the thread and not of the whole process.
#[cfg(target_os = "linux")]
fn lower_priority(niceness: i32) {
    _ = rustix::process::nice(niceness);
}

#[cfg(not(target_os = "linux"))]
fn lower_priority(_: i32) {}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;

    use super::*;

    const HUGE: usize = 8 << 20;

    fn pool(threads: usize, queued_jobs: usize) -> Arc<Pool> {
        Arc::new(Pool::new(threads, &Limits { queued_jobs, ..Limits::default() }).unwrap())
    }

    fn until_abandoned(job: &Job) -> Result<(), Error> {
        loop {
            job.check()?;
            std::thread::sleep(Duration::from_millis(1));
        }
    }

    async fn until(condition: impl Fn() -> bool) {
        while !condition() {
            tokio::time::sleep(Duration::from_millis(1)).await;
        }
    }

    #[tokio::test]
    async fn a_full_lane_refuses_its_own_jobs_until_their_callers_leave() {
        let pool = pool(1, 1);
        let callers = [pool.clone(), pool.clone()]
            .map(|pool| tokio::spawn(async move { pool.run(HUGE, until_abandoned).await }));
        until(|| pool.jobs() == 2).await;
        assert_eq!(pool.run(HUGE, |_| Ok(())).await, Err(Error::Busy));
        for bytes in [10, SMALL_BYTES, 1 << 20] {
            let doubled = pool.run(bytes, |job| job.map(&[1, 2, 3], |n| Ok(n * 2))).await;
            assert_eq!(doubled, Ok(vec![2, 4, 6]));
        }
        callers.iter().for_each(|caller| caller.abort());
        until(|| pool.jobs() == 0).await;
        assert_eq!(pool.run(HUGE, |_| Ok(7)).await, Ok(7));
    }

    #[tokio::test]
    async fn work_stops_at_the_deadline() {
        let timeout = Duration::from_millis(20);
        let pool = Pool::new(1, &Limits { compression_timeout: timeout, ..Limits::default() });
        let pool = pool.unwrap();
        assert_eq!(pool.run(HUGE, until_abandoned).await, Err(Error::Deadline(timeout)));
        until(|| pool.jobs() == 0).await;
    }

    #[tokio::test]
    async fn the_items_of_a_job_run_at_the_same_time() {
        let both = Barrier::new(2);
        let meet = move |job: &Job| job.map(&[(), ()], |()| Ok(both.wait().is_leader()));
        let leaders = pool(2, 0).run(SMALL_BYTES, meet).await.unwrap();
        assert_ne!(leaders[0], leaders[1]);
    }

    #[tokio::test]
    async fn a_panic_fails_one_job_only() {
        let pool = pool(1, 0);
        for bytes in [10, HUGE] {
            assert_eq!(pool.run::<()>(bytes, |_| panic!("broken")).await, Err(Error::Internal));
            assert_eq!(pool.run(bytes, |_| Ok(7)).await, Ok(7));
        }
    }
}
