#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>

#include "measure/workers.h"
#include "support/stand_in_gpu.h"

int main(int argc, char** argv) {
  memtune::serve_if_stand_in(argc, argv);
  memtune::serve_if_worker(argc, argv);
  return doctest::Context(argc, argv).run();
}
