// What the GPU's hardware counts during one call. A request is one warp's access, and a sector is 32 bytes.
#pragma once

#include <array>
#include <limits>

#include "base/json.h"

namespace memtune {

constexpr double sector_bytes = 32;

// The value of a counter that the chip lacks, as those without DRAM of their own lack DRAM's.
constexpr double uncounted = std::numeric_limits<double>::quiet_NaN();

struct Counters {
  double load_requests = 0;
  double load_sectors = 0;
  double l1_load_hits = 0;  // of load_sectors
  double store_requests = 0;
  double store_sectors = 0;
  double atomic_requests = 0;
  double reduction_requests = 0;  // atomics whose result is not used
  double local_load_sectors = 0;
  double local_store_sectors = 0;
  double shared_loads = 0;
  double shared_load_conflicts = 0;
  double shared_stores = 0;
  double shared_store_conflicts = 0;
  double l2_read_sectors = 0;
  double l2_read_hits = 0;
  double dram_read_bytes = 0;
  double dram_write_bytes = 0;
  double instructions = 0;  // a warp's counts once
};

struct CounterField {
  const char* name;
  double Counters::*member;
  const char* metric;                    // as CUPTI and Nsight Compute call it
  const char* renamed_metric = nullptr;  // on chips that lack the first
};

inline constexpr auto counter_fields = std::to_array<CounterField>({
    {"load_requests", &Counters::load_requests, "l1tex__t_requests_pipe_lsu_mem_global_op_ld"},
    {"load_sectors", &Counters::load_sectors, "l1tex__t_sectors_pipe_lsu_mem_global_op_ld"},
    {"l1_load_hits", &Counters::l1_load_hits, "l1tex__t_sectors_pipe_lsu_mem_global_op_ld_lookup_hit"},
    {"store_requests", &Counters::store_requests, "l1tex__t_requests_pipe_lsu_mem_global_op_st"},
    {"store_sectors", &Counters::store_sectors, "l1tex__t_sectors_pipe_lsu_mem_global_op_st"},
    {"atomic_requests", &Counters::atomic_requests, "l1tex__t_requests_pipe_lsu_mem_global_op_atom"},
    {"reduction_requests", &Counters::reduction_requests, "l1tex__t_requests_pipe_lsu_mem_global_op_red"},
    {"local_load_sectors", &Counters::local_load_sectors, "l1tex__t_sectors_pipe_lsu_mem_local_op_ld"},
    {"local_store_sectors", &Counters::local_store_sectors, "l1tex__t_sectors_pipe_lsu_mem_local_op_st"},
    {"shared_loads", &Counters::shared_loads, "smsp__inst_executed_op_shared_ld"},
    {"shared_load_conflicts", &Counters::shared_load_conflicts, "l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_ld"},
    {"shared_stores", &Counters::shared_stores, "smsp__inst_executed_op_shared_st"},
    {"shared_store_conflicts", &Counters::shared_store_conflicts,
     "l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op_st"},
    {"l2_read_sectors", &Counters::l2_read_sectors, "lts__t_sectors_srcunit_tex_op_read"},
    {"l2_read_hits", &Counters::l2_read_hits, "lts__t_sectors_srcunit_tex_op_read_lookup_hit"},
    {"dram_read_bytes", &Counters::dram_read_bytes, "dram__bytes_read", "dram__bytes_op_read"},
    {"dram_write_bytes", &Counters::dram_write_bytes, "dram__bytes_write", "dram__bytes_op_write"},
    {"instructions", &Counters::instructions, "smsp__inst_executed"},
});

MEMTUNE_DECLARE_JSON(Counters);

}  // namespace memtune
