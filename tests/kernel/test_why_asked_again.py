def test_a_turn_that_is_asked_again_says_what_changed(start_kernel, model):
    def run_all(*cells):
        kernel = start_kernel()
        words = [kernel.run(cell, cell).words for cell in cells]
        return [said.partition("recorded: ")[2].partition(". Asking")[0] for said in words[1:]]

    turns = ["%agent one", "%agent two", "%agent three"]
    assert run_all("1 / 0", *turns) == ["", "", ""]
    assert run_all("1 / 1", *turns) == ["the error of the cell before", "the turns before it", "the turns before it"]
    assert run_all("1 / 1", turns[0], turns[2]) == ["", "the turns before it"]
    assert run_all("x = 1", "%agent -i x --model haiku one") == ["the model, the input x"]
