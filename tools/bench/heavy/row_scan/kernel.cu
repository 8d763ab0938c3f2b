// The running sums of each row, by CUB's block algorithms. A block walks along its row a tile at a time.
#include <cub/block/block_load.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/block/block_store.cuh>

using Load = cub::BlockLoad<int, block_size_x, ITEMS, static_cast<cub::BlockLoadAlgorithm>(LOAD)>;
using Scan = cub::BlockScan<int, block_size_x, static_cast<cub::BlockScanAlgorithm>(SCAN)>;
using Store = cub::BlockStore<int, block_size_x, ITEMS, static_cast<cub::BlockStoreAlgorithm>(STORE)>;

extern "C" __global__ void __launch_bounds__(block_size_x) row_scan(int* out, const int* in, int cols) {
  __shared__ union {
    Load::TempStorage load;
    Scan::TempStorage scan;
    Store::TempStorage store;
  } shared;
  constexpr int tile = block_size_x * ITEMS;
  int before = 0;
  for (int first = 0; first < cols; first += tile) {
    const long long at = static_cast<long long>(blockIdx.x) * cols + first;
    const bool is_whole = first + tile <= cols;
    int items[ITEMS];
    if (is_whole) {
      Load(shared.load).Load(in + at, items);
    } else {
      Load(shared.load).Load(in + at, items, cols - first, 0);
    }
    __syncthreads();
    int total = 0;
    Scan(shared.scan).InclusiveSum(items, items, total);
    for (int& item : items) item += before;
    before += total;
    __syncthreads();
    if (is_whole) {
      Store(shared.store).Store(out + at, items);
    } else {
      Store(shared.store).Store(out + at, items, cols - first);
    }
    __syncthreads();
  }
}
