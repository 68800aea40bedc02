#include "test/system/plugins/mishaps.h"

int main(void)
{
	return mishaps_run_death("follow");
}
