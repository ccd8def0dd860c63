//! A compact sort for lists that are short or seldom sorted. The standard library's sort is quicker
//! on long lists, but adds about 5 KB to the library for each call site.

pub trait SmallSort<T> {
    /// A heapsort. Equal keys end in no particular order.
    fn sort_small_by_key<K: Ord>(&mut self, key: impl Fn(&T) -> K);

    fn sort_small(&mut self)
    where
        T: Ord + Copy,
    {
        self.sort_small_by_key(|&item| item);
    }
}

impl<T> SmallSort<T> for [T] {
    #[inline(never)]
    fn sort_small_by_key<K: Ord>(&mut self, key: impl Fn(&T) -> K) {
        if self.is_sorted_by_key(&key) {
            return;
        }
        for root in (0..self.len() / 2).rev() {
            sift_down(self, root, &key);
        }
        for end in (1..self.len()).rev() {
            self.swap(0, end);
            sift_down(&mut self[..end], 0, &key);
        }
    }
}

#[inline(never)]
fn sift_down<T, K: Ord>(heap: &mut [T], mut parent: usize, key: &impl Fn(&T) -> K) {
    loop {
        let mut child = 2 * parent + 1;
        if child + 1 < heap.len() {
            child += usize::from(key(&heap[child]) < key(&heap[child + 1]));
        }
        if child >= heap.len() || key(&heap[parent]) >= key(&heap[child]) {
            return;
        }
        heap.swap(parent, child);
        parent = child;
    }
}

#[test]
fn it_agrees_with_the_standard_sort() {
    for len in 0..70 {
        let mut items = Vec::from_iter((0..len).map(|at: u32| at.wrapping_mul(0x9e37_79b9) % 23));
        let mut expected = items.clone();
        expected.sort_unstable();
        items.sort_small();
        assert_eq!(items, expected);
    }
}
