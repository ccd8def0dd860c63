//! One macOS library for several CPUs.

/// Joins Mach-O files for different CPUs into one, as Apple's `lipo` does.
pub fn join(slices: &[&Vec<u8>]) -> Vec<u8> {
    const PAGE_BITS: u32 = 14;
    let mut header = vec![object::macho::FAT_MAGIC, slices.len() as u32];
    let mut file = vec![0; 1 << PAGE_BITS];
    for slice in slices {
        let word = |at: usize| u32::from_le_bytes(std::array::from_fn(|byte| slice[at + byte]));
        file.resize(file.len().next_multiple_of(1 << PAGE_BITS), 0);
        header.extend([word(4), word(8), file.len() as u32, slice.len() as u32, PAGE_BITS]);
        file.extend_from_slice(slice);
    }
    let header: Vec<_> = header.into_iter().flat_map(u32::to_be_bytes).collect();
    file[..header.len()].copy_from_slice(&header);
    file
}
